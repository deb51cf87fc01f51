PYTHON ?= python3
FRAMEWORKS ?= pytorch paddlepaddle tensorflow mindspore
JOBS ?= 2
BIN := .venv/bin
PYTEST := FRAMEWORKS="$(FRAMEWORKS)" $(BIN)/python -m pytest
PERF_FLAGS := $(if $(DATA),--data "$(DATA)") $(if $(TIMM),--timm-script "$(TIMM)")
DOMAINS := $(sort $(foreach card,$(wildcard */*/*/model.yaml),$(firstword $(subst /, ,$(card)))))
TYPED := common $(DOMAINS) hatch_build.py $(wildcard tools/*.py) tools/measure tools/perf
# The last mypy that knows Python 3.8 finds what that lacks. Types are the current one's to judge.
FLOOR_MYPY := PYTHONPATH=.venv/floor $(BIN)/python -m mypy --python-version 3.8 --no-site-packages \
	--cache-dir .mypy_cache/floor --no-warn-unused-ignores \
	$(addprefix --disable-error-code ,arg-type assignment dict-item import-untyped)

.PHONY: help demo test test-slow test-system lint format index frameworks verify-all port-sweep perf gpu-check

help: ## show this list
	@grep -h '^[a-z-]*:.*##' Makefile | sed 's/:.*## /\t/' | expand -t 14

demo: ## train ResNet50 on the built-in digits
	$(PYTHON) tools/trainzoo train resnet50 -f pytorch

test: frameworks ## run the tests; FRAMEWORKS=pytorch runs a part
	$(PYTEST) -m "not system and not slow" -n $(JOBS) --dist worksteal $(ARGS)

test-slow: frameworks ## run the tests that start many processes, and today's two entries
	$(PYTEST) -m slow -n $(JOBS) --dist worksteal $(ARGS)
	$(if $(ARGS),,$(BIN)/python tools/verify_all.py --part -f "$(FRAMEWORKS)" --jobs $(JOBS))

test-system: frameworks ## run the tests that need root, sshd, Open MPI, Slurm, podman, Chromium or llama.cpp
	$(PYTEST) -m system $(ARGS)

verify-all: ## run each entry whose record is missing or stale, and record the outcome; all take about two hours on two cores
	$(PYTHON) tools/verify_all.py -f "$(FRAMEWORKS)" $(ARGS); status=$$?; $(PYTHON) tools/index.py; exit $$status

perf: ## time trainzoo beside its peers, into perf.json; takes ROWS, ROUNDS, DATA, TIMM and ARGS (--list, --docs)
	$(PYTHON) tools/perf "$(ROWS)" $(if $(ROUNDS),--rounds $(ROUNDS)) $(PERF_FLAGS) $(ARGS)

port-sweep: ## port the smallest network of each of timm's families, and write the outcomes into the docs
	$(PYTHON) tools/measure/port_sweep.py $(ARGS)

gpu-check: .venv/ready ## the CUDA tests and GPU benchmarks, in 10 minutes, into gpu-check.json; takes DATA, TIMM and ARGS
	$(BIN)/python tools/gpu_check.py $(PERF_FLAGS) $(ARGS)

lint: .venv/ready ## ruff, mypy, import-linter, shellcheck and the index check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(TYPED)
	$(FLOOR_MYPY) $(TYPED)
	PYTHONPATH=common $(BIN)/lint-imports
	$(BIN)/shellcheck .ci/run $$(find $(DOMAINS) tools -name '*.sh')
	$(BIN)/python tools/index.py --check

format: .venv/ready ## format the code, and fix what ruff can
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

index: ## write the README's table, the model pages and the scripts from the cards
	$(PYTHON) tools/index.py

frameworks: .venv/ready
	$(BIN)/python tools/trainzoo setup -f "$(FRAMEWORKS)"

.venv/ready: Makefile requirements-dev.txt common/trainzoo/launch/requirements.py
	$(PYTHON) -m venv .venv
	PYTHONPATH=common $(PYTHON) -c 'from trainzoo.launch.requirements import CORE; print(*CORE, sep="\n")' > .venv/core.txt
	$(BIN)/python -m pip install --quiet -r .venv/core.txt -r requirements-dev.txt
	$(BIN)/python -m pip install --quiet --upgrade --target .venv/floor mypy==1.14.1
	touch $@
