"""What is made of memory for a reader: briefings, hand-overs, answers and reports."""
