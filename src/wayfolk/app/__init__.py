"""`wayfolk app`: a page in the browser over a folder of ordinary studies, scenarios and runs."""
