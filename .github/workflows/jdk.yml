# Fuzzes the C2 of one JDK: for a night, or for a pull request against its base.
# To use it in a JDK's repository, copy it and ../schedfuzz.toml, and edit the three places marked FILL IN.
name: schedfuzz

on:
  # FILL IN: switch these on.
  # schedule:
  #   - cron: "17 2 * * *"
  # pull_request:
  #   paths: ["src/hotspot/**"]
  workflow_call:
    inputs:
      name:
        description: What findings and accepted cases call the JDK.
        type: string
      package:
        description: A JDK of conda-forge to fetch, such as openjdk=25. Without one, the JDK is built.
        type: string

permissions:
  contents: read

env:
  # FILL IN: where pip finds schedfuzz, such as git+URL@COMMIT.
  SCHEDFUZZ: .
  # The name outlasts the JDK's release, so accepted bugs stay accepted.
  NAME: ${{ inputs.name || 'jdk' }}
  PACKAGE: ${{ inputs.package }}
  BASE: ${{ github.event.pull_request.base.sha }}
  GATE_TIME: 15m

jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/checkout@v7
        if: env.BASE
        with:
          persist-credentials: false
          ref: ${{ env.BASE }}
          path: base-source
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install "$SCHEDFUZZ"

      - uses: mamba-org/setup-micromamba@v3
        if: env.PACKAGE
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - name: Fetch the JDK
        if: env.PACKAGE
        run: |
          micromamba create --yes --quiet --prefix "$RUNNER_TEMP/package" --channel conda-forge "$PACKAGE"
          ln -s package/lib/jvm "$RUNNER_TEMP/jdk"
      - name: Build the JDK
        id: build
        if: ${{ !env.PACKAGE }}
        run: |
          build() {
            # FILL IN: in place of the next line, build the sources in the folder $1, and make $2 the JDK's home.
            echo "::error::Fill in how to build $1 into $2, in .github/workflows/jdk.yml" && false
          }
          build "$PWD" "$RUNNER_TEMP/jdk"
          if [ -n "$BASE" ]; then build "$PWD/base-source" "$RUNNER_TEMP/base-jdk"; fi

      # GitHub signals only a step's own process, so without `exec` a cancelled run would write no summary.
      - name: Fail on what the base does not do
        id: gate
        if: env.BASE
        timeout-minutes: 60
        run: |
          exec schedfuzz fuzz --config .github/schedfuzz.toml --target "$NAME=hotspot:$RUNNER_TEMP/jdk" \
            --baseline "hotspot:$RUNNER_TEMP/base-jdk" --time "$GATE_TIME" --out "schedfuzz-out/$NAME"

      # A cache entry cannot change, so each night saves a new one and restores the newest.
      - uses: actions/cache/restore@v5
        if: ${{ !env.BASE }}
        with:
          path: .schedfuzz
          key: schedfuzz-${{ env.NAME }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: schedfuzz-${{ env.NAME }}-
      - name: Fail on a bug that has not been accepted
        id: night
        if: ${{ !env.BASE }}
        timeout-minutes: 135
        run: |
          shopt -s nullglob
          nights=(.schedfuzz/nights/*)
          exec schedfuzz nightly --config .github/schedfuzz.toml --target "$NAME=hotspot:$RUNNER_TEMP/jdk" \
            "${nights[@]/#/--previous=}" --out "schedfuzz-out/$NAME"
      - name: Keep the summaries of 14 nights
        id: history
        if: ${{ always() && !env.BASE }}
        run: |
          [ -f "schedfuzz-out/$NAME/summary.json" ] || exit 0
          install -D -m 644 "schedfuzz-out/$NAME/summary.json" ".schedfuzz/nights/$GITHUB_RUN_ID/summary.json"
          printf '%s\n' .schedfuzz/nights/* | sort -V | head -n -14 | xargs -r rm -r
      - uses: actions/cache/save@v5
        if: ${{ always() && !env.BASE }}
        with:
          path: .schedfuzz
          key: schedfuzz-${{ env.NAME }}-${{ github.run_id }}-${{ github.run_attempt }}

      - if: always()
        run: cat "schedfuzz-out/$NAME/summary.md" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ env.NAME }}
          path: schedfuzz-out
          overwrite: true
          retention-days: 14
