# For .github/workflows of a compiler that pip installs. docs/gate.md explains each step.
name: equifuzz
on: pull_request
permissions: { contents: read }
env:
  EQUIFUZZ: ${{ vars.EQUIFUZZ }} # its git URL or a tarball's, as npm takes them
  BACKEND: onnxslim
  TIME: 2m
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { path: head }
      - uses: actions/checkout@v4
        with: { path: base, ref: "${{ github.event.pull_request.base.sha }}" }
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - id: python
        uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - id: cache
        uses: actions/cache@v4
        with:
          key: equifuzz-${{ env.EQUIFUZZ }}-${{ steps.python.outputs.python-version }}-${{ github.event.pull_request.base.sha }}
          path: |
            tools
            venv-base
            ~/.cache/equifuzz
      - name: Install equifuzz, and build the base
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          npm install --prefix tools "$EQUIFUZZ"
          python3 -m venv venv-base
          venv-base/bin/pip install ./base onnx
      - name: Build the head, with the base's dependencies where they will do
        run: |
          venv-base/bin/pip freeze | grep -v ' @ ' > dependencies.txt
          python3 -m venv venv-head
          venv-head/bin/pip install -r dependencies.txt
          venv-head/bin/pip install ./head
      - name: Run the gate
        run: |
          tools/node_modules/.bin/equifuzz fuzz --backend "$BACKEND" --python venv-head --baseline-python venv-base \
            --time "$TIME" --seed "$GITHUB_RUN_ID" --out found --markdown "$GITHUB_STEP_SUMMARY" --junit found/junit.xml
      - if: failure()
        uses: actions/upload-artifact@v4
        with: { name: regressions, path: found }
