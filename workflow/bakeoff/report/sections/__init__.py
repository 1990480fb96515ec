"""The sections of the report, as plain text and tables that every format shares."""
