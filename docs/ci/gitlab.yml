# Copy into .gitlab-ci.yml. It expects hilbench in requirements.txt, and the lab in places/lab.yaml.
variables:
  ACCEPT:
    description: Accept the regressions of the last saved run as the new baseline
    value: "no"
    options: ["no", "yes"]

boards:
  tags: [lab]
  timeout: 1h
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      variables: {HISTORY_POLICY: pull-push}
  variables:
    # Only the default branch saves, so a merge request always meets the latest baseline.
    HISTORY_POLICY: pull
    GIT_DEPTH: "0"  # so that git can count the commits in a regression's range
  # One run of a branch at a time, so that each starts from the history that the last one saved.
  resource_group: boards-$CI_COMMIT_REF_SLUG
  cache:
    key: hilbench-history
    paths: [reports/history.db, reports/allure-history]
    policy: $HISTORY_POLICY
    unprotect: true # or merge requests would get a cache of their own
    when: always
  script:
    - python3 -m venv .venv
    - .venv/bin/pip install -r requirements.txt
    - if [ "$ACCEPT" = yes ]; then .venv/bin/hilbench history accept; fi
    - >-
      .venv/bin/pytest --lg-env places/lab.yaml --hil-regressions --hil-invalid-status 75
      --hil-reports reports --junitxml reports/junit.xml || exit $?
  # A failure here does not fail the job.
  after_script:
    - npm install --prefix .venv/allure --no-save --ignore-scripts allure@3.18.0
    - .venv/bin/hilbench report --allure .venv/allure/node_modules/.bin/allure
  # Add no `when`: a broken budget or a crash of the software under test exits 1, and must not be tried again.
  retry:
    max: 1
    exit_codes: 75
  artifacts:
    when: always
    expose_as: hilbench report
    paths: [reports/summary.md, reports/allure-report/, reports/history.db]
    reports:
      junit: reports/junit.xml
