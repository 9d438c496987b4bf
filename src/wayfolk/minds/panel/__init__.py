"""What the minds that think for one person use: briefs, reasons, memories in words, and tools."""
