"""Recovers paragraphs, headings and tables from positioned text, whether it comes from a PDF or from OCR."""
