"""Recalculating workbooks in LibreOffice. Ours hold formulas and no results, so it must."""

import subprocess

from python_calamine import CalamineWorkbook


def recalculated(paths, folder):
    """The rows of each workbook's Score sheet. One run serves all, since it is slow to start."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "out"]
    subprocess.run([*command, *paths], check=True, capture_output=True, timeout=600)
    books = (CalamineWorkbook.from_path(folder / "out" / path.name) for path in paths)
    return [
        book.get_sheet_by_name("Score", load_merged_cells=False).to_python(skip_empty_area=False)
        for book in books
    ]
