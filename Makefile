PYTHON ?= python3
BIN := .venv/bin
SOURCES := commands events hooks migrations projections
CLIENT_VERSION := 2.1.358
CLIENT := .cache/client-$(CLIENT_VERSION)
OTHER_CLIENTS := .cache/clients
OTHER_PACKAGES := @openai/codex@0.177.3 @google/gemini-cli@0.72.0 @github/copilot@1.0.102
PEERS := .cache/peers
INSTALLS := .cache/installs
# Every released commit. tests/e2e/test_upgrade.py upgrades from each.
RELEASES := $(addprefix .cache/releases/,e1b0a25 312dde2)
SOURCE_FILES := pyproject.toml $(shell find $(SOURCES) -type f ! -name '*.pyc')
WINDOWS := .cache/windows
UNDER_WINE = tests/e2e/offline $(BIN)/python -m tests.windows.wine python $(WINDOWS) $(INSTALLS)/wheel/dist/*.whl
NAMESPACE := .cache/namespace/hookledger

.PHONY: test lint e2e windows demo bench bench-windows stress docs golden

test: .venv/ready
	$(BIN)/pytest -q -n auto --ignore tests/e2e --ignore tests/windows

lint: .venv/ready $(NAMESPACE)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p hookledger
	PYTHONPATH=$(dir $(NAMESPACE)) $(BIN)/lint-imports --no-cache

e2e: .venv/ready $(CLIENT)/ready $(OTHER_CLIENTS)/ready $(INSTALLS)/wheel/ready $(INSTALLS)/git/ready $(RELEASES:=/ready)
	HOOKLEDGER_TEST_CLIENT=$(CLIENT) HOOKLEDGER_TEST_INSTALLS="$(INSTALLS)/wheel $(INSTALLS)/git" \
		HOOKLEDGER_TEST_RELEASES="$(RELEASES)" HOOKLEDGER_TEST_WHEELS=$(INSTALLS)/wheel/dist \
		HOOKLEDGER_TEST_OTHER_CLIENTS=$(OTHER_CLIENTS) tests/e2e/offline $(BIN)/pytest -q tests/e2e

windows: $(WINDOWS)/ready $(INSTALLS)/wheel/ready
	$(UNDER_WINE) -m pytest -q --confcutdir=tests/windows -p no:cacheprovider --basetemp=C:/scratch tests/windows $(ARGS)

bench-windows: $(WINDOWS)/ready $(INSTALLS)/wheel/ready
	$(UNDER_WINE) -m benchmarks.windows

demo: $(INSTALLS)/demo/ready
	$(INSTALLS)/demo/bin/hookledger demo

bench: $(INSTALLS)/wheel/ready $(CLIENT)/ready $(PEERS)/ready
	$(INSTALLS)/wheel/bin/pip install -q -c constraints.txt eventsourcing==9.5.6 playwright
	HOOKLEDGER_TEST_CLIENT=$(CLIENT) tests/e2e/offline $(INSTALLS)/wheel/bin/python -m benchmarks $(ARGS)

stress: $(INSTALLS)/wheel/ready
	$(INSTALLS)/wheel/bin/python -m benchmarks.stress $(ARGS)

docs: .venv/ready
	$(BIN)/python -m tests.reference

golden: .venv/ready
	$(BIN)/python -m tests.golden

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

$(CLIENT)/ready:
	npm install --silent --ignore-scripts --prefix $(CLIENT) @anthropic-ai/claude-code@$(CLIENT_VERSION)
	touch $@

$(OTHER_CLIENTS)/ready: Makefile
	npm install --silent --ignore-scripts --prefix $(OTHER_CLIENTS) $(OTHER_PACKAGES)
	touch $@

$(PEERS)/ready: Makefile
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install -q agent-pd==0.2.0 agentsview==0.46.1 stepback==0.2.0
	npm install --silent --ignore-scripts --prefix $(PEERS) cc-safety-net@2.4.5
	touch $@

# A Windows under Wine, with Python, PowerShell and the libraries that the package needs.
$(WINDOWS)/ready: .venv/ready
	rm -rf $(@D)
	CONDA_OVERRIDE_WIN=10 micromamba create -q -y -p $(CURDIR)/$(@D)/python --platform win-64 -c conda-forge \
		python=3.11 powershell=7.5
	$(BIN)/python -m tests.windows.wine prepare $(@D)
	touch $@

$(INSTALLS)/wheel/ready: .venv/ready $(SOURCE_FILES)
	rm -rf build $(@D)/dist
	[ -d $(@D)/bin ] || $(PYTHON) -m venv $(@D)
	$(BIN)/pip wheel -q --no-deps -w $(@D)/dist .
	$(@D)/bin/pip uninstall -q -y hookledger 2>/dev/null
	$(@D)/bin/pip install -q -c constraints.txt $(@D)/dist/*.whl
	rm -rf build
	touch $@

# What is committed, as a user would install it.
$(INSTALLS)/git/ready: $(SOURCE_FILES)
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install -q -c constraints.txt "git+file://$(CURDIR)"
	touch $@

$(INSTALLS)/demo/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -c constraints.txt -e .
	touch $@

# A release's source and wheel, and an environment with the libraries that it and this checkout need.
.cache/releases/%/ready: .venv/ready
	rm -rf $(@D) && mkdir -p $(@D)/source
	git archive -o $(@D)/source.tar $* && tar -xf $(@D)/source.tar -C $(@D)/source
	$(BIN)/pip wheel -q --no-deps -w $(@D)/dist $(@D)/source
	$(PYTHON) -m venv $(@D)/venv
	$(@D)/venv/bin/pip install -q -c $(@D)/source/constraints.txt "$$(echo $(@D)/dist/*.whl)[postgres]"
	$(@D)/venv/bin/pip install -q -c constraints.txt '.[postgres]'
	rm -rf build
	touch $@

# The checkers need the five folders laid out as the one package they install as.
$(NAMESPACE):
	mkdir -p $@
	for folder in $(SOURCES); do ln -s ../../../$$folder $@/$$folder; done
