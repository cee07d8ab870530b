- id: landed
  name: landed
  description: Refuse a push that drops other people's work or carries a false stamp.
  entry: landed-hook pre-commit
  language: python
  minimum_pre_commit_version: "3.2.0"  # which first calls the stage pre-push
  stages: [pre-push]
  always_run: true
  pass_filenames: false
