"""What users hand in: commands and documents, declared once and checked on construction."""
