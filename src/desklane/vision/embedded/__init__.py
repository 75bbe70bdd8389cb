"""The embedded judge: OCR and measurement. It needs the extra `vision`."""
