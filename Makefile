PYTHON ?= python3
BIN := .venv/bin
LARGEST ?= 1000000
# commands comes first, since its replay leaves the stores that the others use.
BENCHMARKS ?= commands library api exports web annotate recordings bluesky sources transports broker scaling region cep

.PHONY: models demo test lint bench soak kills

demo: .venv/with-roadpulse
	$(BIN)/roadpulse demo

test: .venv/with-test
	$(BIN)/pytest -n 2 --dist loadfile -ra

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

bench: .venv/with-test .venv/with-bench
	@export SCRATCH=$$(mktemp -d) LARGEST=$(LARGEST) PYTHONPATH=.:$$PYTHONPATH; \
	trap 'rm -rf "$$SCRATCH"' EXIT; trap exit INT TERM; failed=; \
	for name in $(BENCHMARKS); do \
		printf '\n== benchmarks/%s.py, at %s\n' $$name $$(date +%T); \
		$(BIN)/python -u benchmarks/$$name.py || failed="$$failed $$name"; \
	done; \
	test -z "$$failed" || { echo "Failed:$$failed"; exit 1; }

soak: .venv/with-test
	PYTHONPATH=. $(BIN)/python benchmarks/soak.py 20

kills: .venv/with-test
	PYTHONPATH=. $(BIN)/python benchmarks/kills.py 200

# docs/annotators.md and docs/languages.md say what DATA must hold.
models: .venv/with-train
	@test -d "$(DATA)" || { echo "Name the folder of training data: make models DATA=path/to/data"; exit 1; }
	$(BIN)/python training/linear.py "$(DATA)" annotators/english/data/models.npz
	PYTHONPATH=training $(BIN)/python training/world/train.py "$(DATA)"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-roadpulse: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[$*]'
	touch $@
