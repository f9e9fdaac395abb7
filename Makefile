PYTHON ?= python3
BIN = .venv/bin
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
APT = $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq
UV = $(BIN)/uv
OLDEST_PYTHON = 3.11
NEWEST_PYTHON = 3.15

# A new environment build/$(1) with Python $(2), from conda-forge if micromamba is here, else by uv.
environment = rm -rf build/$(1) && mkdir -p build && $(if $(shell command -v micromamba), \
	micromamba create -qy -p $(CURDIR)/build/$(1) -c conda-forge python=$(2), \
	$(UV) venv --quiet --python $(2) build/$(1))

.PHONY: demo test test-lowest test-newest test-browser test-postgres test-excel test-spark \
	test-install bench

demo: .venv/has-base
	mkdir -p build
	$(BIN)/plainleaf fit src/plainleaf/examples/auto_mpg.csv --target mpg --exclude name \
		-o build/model.json --report build/report.html

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m plainleaf.compiled
	$(BIN)/pytest -q

# The oldest Python and the lowest version of each library that pyproject.toml allows.
test-lowest: .venv/has-versions
	$(call environment,lowest,$(OLDEST_PYTHON))
	$(UV) pip compile --quiet --python build/lowest --resolution lowest-direct --no-deps \
		--extra sklearn --extra stats pyproject.toml > build/lowest/pins.txt
	$(UV) pip install --quiet --python build/lowest --constraint build/lowest/pins.txt -e ".[test]"
	build/lowest/bin/python -m pytest -q $(TESTS)

test-newest: .venv/has-versions
	$(call environment,newest,$(NEWEST_PYTHON))
	$(UV) pip install --quiet --python build/newest -e ".[test]"
	build/newest/bin/python -m pytest -q $(TESTS)

test-browser: .venv/has-test .venv/has-browser
	test -n "$$PLAINLEAF_CHROMIUM" || command -v chromium || ($(APT) chromium)
	test -n "$$PLAINLEAF_CHROMEDRIVER" || command -v chromedriver || ($(APT) chromium-driver)
	test -n "$$PLAINLEAF_FIREFOX" || command -v firefox || command -v firefox-esr || ($(APT) firefox-esr)
	command -v npm || ($(APT) npm)
	test -d .venv/node_modules/axe-core || npm install --silent --no-save --prefix .venv axe-core@4
	$(BIN)/pytest -q -m browser

test-postgres: .venv/has-test .venv/has-postgres
	ls /usr/lib/postgresql/*/bin/initdb || command -v initdb || ($(APT) postgresql)
	$(BIN)/pytest -q -m postgres

test-excel: .venv/has-test
	command -v soffice || ($(APT) libreoffice-calc-nogui)
	$(BIN)/pytest -q -m excel

test-spark: .venv/has-test .venv/has-spark
	command -v java || ($(APT) default-jre-headless)
	$(BIN)/pytest -q -m spark

test-install: .venv/has-test
	$(BIN)/pytest -q -m install

bench: .venv/has-bench
	command -v Rscript || ($(APT) r-cran-rpart) || echo "R is not installed, so rpart is skipped."
	$(BIN)/python benchmarks/speed.py $(SECTIONS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	touch $@
