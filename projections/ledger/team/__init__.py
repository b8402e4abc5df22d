"""What acts on a team's log and its views together: setting up, pushing, serving, erasing and the status."""
