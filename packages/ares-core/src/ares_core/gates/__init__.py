"""Gates: approvals that hold only while the approved content stays the same."""
