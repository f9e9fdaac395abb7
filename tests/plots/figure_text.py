"""Reading the words out of a figure."""

import xml.etree.ElementTree as ET

from matplotlib.text import Text


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


def words(figure):
    """All of its text on one line, so that a search does not depend on where lines break."""
    return " ".join(texts(figure)).replace("\n", " ")


def svg_texts(path):
    return [element.text for element in ET.parse(path).iter("{http://www.w3.org/2000/svg}text")]
