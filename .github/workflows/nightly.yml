name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  fuzz:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: pipeline-1, shard: 1/2 }
          - { name: pipeline-2, shard: 2/2 }
          - { name: graal, package: --no-deps graalpy=23.0.0, subjects: --target graal:vm/lib/jvm }
          - { name: v8, package: nodejs=20, subjects: --target v8:vm/bin/node }
    env:
      NAME: ${{ matrix.name }}
      PACKAGE: ${{ matrix.package }}
      SUBJECTS: ${{ matrix.subjects }}
      SHARD: ${{ matrix.shard || '1/1' }}
      # Fresh each night, and the same for all of a night's shards.
      SEED: ${{ github.run_id }}
      TIME: 105m
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install .
      - uses: mamba-org/setup-micromamba@v3
        if: matrix.package
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - if: matrix.package
        run: |
          read -ra package <<< "$PACKAGE"
          micromamba create --yes --quiet --prefix "$PWD/vm" --channel conda-forge "${package[@]}"
      # A cache entry cannot change, so each night saves a new one and restores the newest.
      - uses: actions/cache/restore@v5
        with:
          path: .schedfuzz
          key: engines-${{ matrix.name }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: engines-${{ matrix.name }}-
      # GitHub signals only the step's own process, so without `exec` a cancelled night would write no summary.
      # The step's time limit leaves the job the time to upload it.
      - id: night
        timeout-minutes: 135
        run: |
          read -ra subjects <<< "$SUBJECTS"
          exec schedfuzz nightly "${subjects[@]}" --time "$TIME" --seed "$SEED" --shard "$SHARD" --known corpus --out "shards/$NAME"
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: .schedfuzz
          key: engines-${{ matrix.name }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.name }}
          path: shards
          overwrite: true
          retention-days: 14

  jdk:
    strategy:
      fail-fast: false
      matrix:
        # The builds that the cases of corpus/hotspot expect.
        include:
          - { name: hotspot-21, package: openjdk=21.0.10 }
          - { name: hotspot-25, package: openjdk=25.0.2 }
    uses: ./.github/workflows/jdk.yml
    with:
      name: ${{ matrix.name }}
      package: ${{ matrix.package }}

  # Every engine and target with every injected fault. The tests of each push run only a sample.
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
    needs: [fuzz, jdk]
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
          merge-multiple: true
      # One level only: below it, each shard keeps the summaries of its engines.
      - id: merge
        run: schedfuzz merge shards/*/summary.json --out merged
      - if: always()
        run: cat merged/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: report
          path: merged
          overwrite: true
