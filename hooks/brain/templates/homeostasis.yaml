# How the agent should work here. An edit applies to its next call or prompt.
MINDSET:
  mode: builder
  caution: medium
  focus: general

# Quote each pattern. Paths are globs from the workspace root; one without a slash matches at any depth.
REFLEXES:
  sensory:  # may not be read
    - ".env"
    - "secrets/**"
  motor: []  # may not be changed, such as "migrations/**"
  inhibition:  # may not be run: part of a command, or all of it with *
    - "drop database"
