VENV := .build/venv
CONDA := .build/conda
GECKODRIVER := .build/geckodriver
# Debian's FFmpeg has no WHIP.
WHIP_FFMPEG := .build/ffmpeg
SWIFT_FILES := Package.swift Sources Tests Examples
PYTHON_FILES := Tests Examples python
SHELL_FILES := .ci/run $(wildcard scripts/* packaging/* Tests/*/*.sh)
DOCUMENTED := '{"lineLength": 120, "rules": {"AllPublicDeclarationsHaveDocumentation": true}}'
ISOLATED := scripts/isolated
# Tests that need real time run side by side in this many processes, and the others in one more.
LANES := 2
# A folder of its own lets it go on beside the release build.
UNIT_BUILD := .build/unit
# Only here are warnings errors. A newer library's deprecation must not break a user's build.
UNIT_OPTIONS := --scratch-path $(UNIT_BUILD) -Xswiftc -warnings-as-errors $(SWIFT_OPTIONS)
SYMBOLS := .build/symbols
PREFIX := /usr/local
STANDALONE := .build/standalone/release
STANDALONE_OPTIONS := -c release --static-swift-stdlib --scratch-path .build/standalone

.PHONY: run build test lint format generate unit-tests integration-tests test-devices soak fuzz bench-network test-tools clean
.PHONY: bench bench-calls api-docs standalone package packages install test-package
.PHONY: sanitize test-interop interop-tools release-build strict-build test-debian13 check-ffmpeg
.NOTPARALLEL:

# Publishes the test pattern to the embedded room. Options go in ARGS, as in: make run ARGS='--listen 9000'
run: build
	.build/release/peerd publish test $(ARGS)

build:
	@scripts/install-packages build
	swift build -c release --product peerd
	swift build -c release --product peerd-gen

# With Swift's runtime linked in, so that the machine that runs them needs none.
standalone:
	@scripts/install-packages build
	swift build $(STANDALONE_OPTIONS) --product peerd
	swift build $(STANDALONE_OPTIONS) --product peerd-gen

package: standalone
	@scripts/install-packages package
	scripts/package $(STANDALONE)

# Packages for Debian 13, each tried in a fresh root. It needs root. For one: make packages ARGS=arm64
packages:
	@scripts/install-packages container
	for architecture in $(or $(ARGS),amd64 arm64); do scripts/package-for $$architecture || exit; done

# Run 'make standalone' first, if root has no Swift on its PATH.
install:
	@[ -x $(STANDALONE)/peerd-gen ] && ! command -v swift >/dev/null || $(MAKE) --no-print-directory standalone
	scripts/install $(STANDALONE) $(PREFIX) "$(DESTDIR)"
	@if [ -z "$(DESTDIR)" ] && command -v systemd-sysusers >/dev/null; then systemd-sysusers; fi

# Installs the package in a fresh Debian 12, and boots that. It needs root.
test-package: package test-tools
	@scripts/install-packages container
	$(VENV)/bin/pytest Tests/Package $(ARGS)

# Builds in a fresh Debian 13, and runs the loopback test there. It needs root.
test-debian13:
	@scripts/install-packages container
	scripts/test-debian trixie

check-ffmpeg:
	@scripts/install-packages build
	scripts/check-ffmpeg 6.1 7.1 8.1

test:
	@scripts/test-all

release-build:
	swift build -c release $(SWIFT_OPTIONS)

strict-build:
	@scripts/install-packages build
	swift build --build-tests $(UNIT_OPTIONS)

lint: test-tools locust-tools strict-build
	swift format lint --strict --recursive $(SWIFT_FILES)
	swift format lint --strict --recursive --configuration $(DOCUMENTED) Sources
	$(VENV)/bin/ruff check $(PYTHON_FILES)
	$(VENV)/bin/ruff format --check $(PYTHON_FILES)
	$(VENV)/bin/mypy --strict --cache-dir .build/mypy Examples/own_signaling.py Examples/robot.py python/peerd python/examples
	$(VENV)/bin/mypy --strict --cache-dir .build/mypy --python-executable $(LOCUST_VENV)/bin/python \
		--allow-untyped-decorators --untyped-calls-exclude locust Examples/locustfile.py
	shellcheck $(SHELL_FILES)

format: test-tools
	swift format --in-place --recursive $(SWIFT_FILES)
	$(VENV)/bin/ruff format $(PYTHON_FILES)

# Brings the generated code and pages up to date with the descriptions.
generate:
	swift build --product peerd-gen
	scripts/generate .build/debug/peerd-gen .

# The reference of the public API, as a DocC archive. To read it: python3 -m http.server -d .build/api-docs
api-docs:
	@scripts/install-packages build
	mkdir -p $(SYMBOLS)/all $(SYMBOLS)/PeerKit
	swift build --target PeerKit --scratch-path $(SYMBOLS)/build -Xswiftc -emit-symbol-graph \
		-Xswiftc -emit-symbol-graph-dir -Xswiftc $(CURDIR)/$(SYMBOLS)/all
	cp $(SYMBOLS)/all/PeerKit*.json $(SYMBOLS)/PeerKit
	docc convert --additional-symbol-graph-dir $(SYMBOLS)/PeerKit --fallback-display-name PeerKit \
		--fallback-bundle-identifier PeerKit --output-path .build/api-docs

unit-tests: test-tools
	swift test $(UNIT_OPTIONS)

# Options for pytest go in ARGS, as in: make integration-tests ARGS='-k browser'
integration-tests: test-tools release-build
	scripts/integration-tests $(VENV)/bin/python $(LANES) $(ARGS)

# Runs peerd against other WebRTC stacks. If every row passes, it writes the table in docs/internals/interop.md.
test-interop: interop-tools
	swift build -c $(or $(PEERD_BUILD),release)
	$(ISOLATED) $(VENV)/bin/python Tests/Integration/interop_table.py $(ARGS)

interop-tools: test-tools
	@scripts/install-packages interop
	@command -v micromamba >/dev/null || { echo "Install micromamba, which fetches geckodriver, FFmpeg and MediaMTX." >&2; exit 1; }
	@[ -e $(GECKODRIVER)/bin/geckodriver ] || \
		micromamba create --yes --quiet --prefix $(CURDIR)/$(GECKODRIVER) --override-channels --channel conda-forge geckodriver
	@[ -e $(WHIP_FFMPEG)/bin/ffmpeg ] || \
		micromamba create --yes --quiet --prefix $(CURDIR)/$(WHIP_FFMPEG) --override-channels --channel conda-forge 'ffmpeg>=8'

soak: build test-tools
	$(ISOLATED) $(VENV)/bin/pytest -s Tests/Integration/soak.py Tests/Integration/slow_signaling.py $(ARGS)
	swift build -c release
	$(ISOLATED) $(VENV)/bin/pytest -m slow $(ARGS)
	PEERD_SOAK=1 swift test $(UNIT_OPTIONS) --filter eightHours

# Rewrites the table and the chart of docs/internals/performance.md.
bench: build test-tools
	@scripts/install-packages interop bench
	$(ISOLATED) $(VENV)/bin/pytest --show-capture=no Tests/Integration/performance/bench_*.py $(ARGS)

bench-calls: build test-tools
	@scripts/install-packages bench
	$(ISOLATED) $(VENV)/bin/pytest --show-capture=no Tests/Integration/bench_calls.py $(ARGS)

# Rewrites the first table and the chart of docs/internals/congestion.md, and prints the one of docs/internals/loss.md.
bench-network: build test-tools
	$(ISOLATED) $(VENV)/bin/pytest -s Tests/Integration/bench_links.py Tests/Integration/bench_network.py $(ARGS)

# Both sanitizers, unless told otherwise, as in: make sanitize ARGS=thread
sanitize: test-tools
	scripts/sanitize $(VENV)/bin/python $(ARGS)

# Ten minutes for each target, unless told otherwise, as in: make fuzz SECONDS=60 ARGS=rtp
fuzz:
	@scripts/install-packages build
	scripts/fuzz $(or $(SECONDS),600) $(ARGS)

# Boots a kernel that has a camera and a sound card, under emulation.
test-devices: build test-tools
	@scripts/install-packages devices
	$(VENV)/bin/pytest Tests/Devices $(ARGS)

test-tools:
	@scripts/install-packages build test
	@scripts/install-packages janus || echo "The tests that need Janus will be skipped." >&2
	@if [ ! -e $(CONDA)/bin/mediamtx ] && command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix $(CURDIR)/$(CONDA) --channel conda-forge mediamtx; \
	fi
	@$(MAKE) --no-print-directory --silent $(VENV)/installed

$(VENV)/installed: Tests/Integration/requirements.txt
	/usr/bin/python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@

include Tests/Locust/targets.mk

clean:
	rm -rf .build
