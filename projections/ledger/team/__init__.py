"""Operations on a team's PostgreSQL log and views together: setting up, pushing, serving, erasing and the status."""
