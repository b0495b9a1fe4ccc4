"""A neutral table or text to every output format. There are no statistics here.

Neutral text is plain Unicode. A mathematical italic letter, as in "𝑛 = 13", marks a symbol:
each format sets it in italics, and plain text shows the ordinary letter.
"""
