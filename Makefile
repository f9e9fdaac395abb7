PYTHON ?= python3
BIN = .venv/bin
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
APT = $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq

.PHONY: demo test test-browser test-postgres test-spark test-install bench

demo: .venv/has-base
	mkdir -p build
	$(BIN)/plainleaf fit src/plainleaf/examples/auto_mpg.csv --target mpg --exclude name \
		-o build/model.json --report build/report.html

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q

test-browser: .venv/has-test .venv/has-browser
	test -n "$$PLAINLEAF_CHROMIUM" || command -v chromium || ($(APT) chromium)
	$(BIN)/pytest -q -m browser

test-postgres: .venv/has-test .venv/has-postgres
	ls /usr/lib/postgresql/*/bin/initdb || command -v initdb || ($(APT) postgresql)
	$(BIN)/pytest -q -m postgres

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
