name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      # Fresh each night, and the same for all of a night's shards.
      SEED: ${{ github.run_id }}
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install tox
      # A cache entry cannot change, so each night saves a new one and restores the newest.
      - uses: actions/cache/restore@v5
        with:
          path: .schedfuzz
          key: engines-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: engines-${{ matrix.shard }}-
      - run: tox -e nightly -- --time 2h --seed "$SEED" --shard "$SHARD" --known corpus --out night
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: .schedfuzz
          key: engines-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: night
          overwrite: true
          retention-days: 14

  # Every engine and target with every mishap. The tests of each push run only a sample.
  faults:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - run: TOXENV=faults .ci/run

  merge:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install .
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      # A lone artifact gets no folder of its own.
      - run: schedfuzz merge shards/**/summary.json --out merged
        shell: bash -e -O globstar {0}
      - if: always()
        run: cat merged/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: report
          path: merged
          overwrite: true
