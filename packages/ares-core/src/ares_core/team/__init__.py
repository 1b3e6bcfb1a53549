"""What a team owes each other: open questions, their answers, and a brief for newcomers."""
