- id: landed
  name: landed
  description: Refuse a push that drops content from the base branch or carries a false closing stamp.
  entry: landed-hook pre-commit
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
