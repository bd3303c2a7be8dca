# Copy to .github/workflows/boards.yml. It expects hilbench in requirements.txt, and the lab in places/lab.yaml.
name: Boards

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 2 * * *" # also keeps the cache, which GitHub drops after a week without use
  workflow_dispatch:
    inputs:
      accept:
        description: Accept the last run's regressions as the new baseline
        type: boolean

permissions:
  contents: read

# One run of a branch at a time, so that each starts from the history that the last one saved.
concurrency: boards-${{ github.ref }}

jobs:
  boards:
    # A fork's code must not reach the lab.
    if: github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # so that git can count the commits in a regression's range

      - name: Install hilbench
        run: |
          python3 -m venv .venv
          .venv/bin/pip install -r requirements.txt
          echo "$PWD/.venv/bin" >>"$GITHUB_PATH"

      - name: Fetch the history
        uses: actions/cache/restore@v4
        with:
          path: |
            reports/history.db
            reports/allure-history
          key: hilbench-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: hilbench-

      - name: Accept an intended change
        if: inputs.accept
        run: hilbench history accept

      - name: Test, and try invalid results once more
        run: |
          boards() {
            pytest --lg-env places/lab.yaml --hil-regressions --hil-invalid-status 75 \
              --alluredir reports/allure-results --hil-markdown "$GITHUB_STEP_SUMMARY" "$@"
          }
          status=0
          boards --clean-alluredir --cache-clear || status=$?
          # A broken budget or a crash of the software under test exits 1, and must not be tried again.
          [ "$status" = 75 ] || exit "$status"
          boards --last-failed

      - name: Build the report
        if: ${{ !cancelled() }}
        continue-on-error: true
        run: |
          npm install --prefix .venv/allure --no-save --ignore-scripts allure@3.18.0
          hilbench report --allure .venv/allure/node_modules/.bin/allure

      # Only the default branch saves, so a pull request always meets the latest baseline.
      - name: Keep the history
        if: ${{ !cancelled() && github.ref == 'refs/heads/main' }}
        uses: actions/cache/save@v4
        with:
          path: |
            reports/history.db
            reports/allure-history
          key: hilbench-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report-${{ github.run_attempt }}
          path: |
            reports/allure-report
            reports/history.db
