from plainleaf.cli import main

main(prog_name="plainleaf")
