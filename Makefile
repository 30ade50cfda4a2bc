# Each target sets up what it needs. PYTHON=/path/to/python3.13 overrides the search for a fitting Python.
RECIPE ?= recipes/quickstart.yaml
OUT ?= datasets/$(basename $(notdir $(RECIPE)))
ARGS ?=
VENV ?= .venv
PYTHON_VERSIONS ?=

BIN := $(VENV)/bin
PINS := generator/constraints.txt
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $(PINS)

.PHONY: dataset test test-slow test-other-blender test-consumers lint bench addon docs assets

dataset: $(VENV)/.installed
	$(BIN)/posefall generate "$(RECIPE)" --out "$(OUT)" $(ARGS)
	$(BIN)/posefall verify --if-changed "$(OUT)"

# One target for each of recipes/*.yaml, such as dataset-viewpoints.
dataset-%:
	$(MAKE) dataset RECIPE=recipes/$(subst -,_,$*).yaml

test: $(VENV)/.installed-dev
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

# PyTorch's threads crawl when they have to share their cores.
test-slow: $(VENV)/.installed-train test-other-blender
	OMP_NUM_THREADS=1 $(BIN)/pytest -m slow --numprocesses 2 --dist loadfile $(ARGS)

# The quick tests again, on whichever of the two Pythons and bpy wheels $(VENV) does not have.
test-other-blender: $(VENV)/.installed
	$(MAKE) test VENV=.venv-other PYTHON= ARGS="--ignore tests/slow" \
		PYTHON_VERSIONS=$$($(BIN)/python -c 'import sys; print("3.13" if sys.version_info[1] == 11 else "3.11")')

# Ultralytics and FiftyOne on the exports. They bring requirements of their own, and so get their own environment.
test-consumers: $(VENV)/.installed .venv-consumers/.installed
	out=$$(mktemp -d)/set && $(BIN)/posefall generate recipes/quickstart.yaml --out $$out --set camera.size=[240,180] \
		--set scenes=4 --set views=4 --set renderer.quality=draft --set 'splits={train: 0.75, val: 0.25}' \
	&& for task in detect segment pose; do $(BIN)/posefall export $$out --format yolo --task $$task || exit; done \
	&& $(BIN)/posefall export $$out --format coco --masks polygons \
	&& .venv-consumers/bin/python tests/consumers/read_exports.py $$out && rm -r $$(dirname $$out)

.venv-consumers/.installed: | $(BIN)/python
	$(BIN)/python -m venv .venv-consumers
	.venv-consumers/bin/python -m pip install --quiet ultralytics fiftyone pycocotools
	@touch $@

lint: $(VENV)/.installed-train
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: bench-pile bench-same_scene bench-making bench-using

# One target for each of benchmarks/*.py, such as bench-crops.
bench-%: $(VENV)/.installed
	$(BIN)/python benchmarks/$*.py $(ARGS)

bench-linemod bench-poses bench-realism bench-shortcut bench-symmetry bench-tless bench-training bench-using: $(VENV)/.installed-train

# To dist/, for this machine. ARGS="--platform all" builds for the others too.
addon: $(VENV)/.installed-dev
	$(BIN)/python -P addon/build.py $(ARGS)

docs: $(VENV)/.installed
	$(BIN)/posefall schema > docs/recipe.schema.json
	$(BIN)/posefall schema --markdown > docs/reference.md

assets: $(VENV)/.installed
	$(BIN)/python assets/make_models.py
	$(BIN)/python assets/make_environments.py

$(BIN)/python:
	python="$(PYTHON)"; test -n "$$python" || python=$$(python3 generator/find_python.py $(PYTHON_VERSIONS)) \
		&& "$$python" -m venv $(VENV)

$(VENV)/.installed: pyproject.toml $(PINS) | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(INSTALL) --editable ".[dev]"
	@touch $@

$(VENV)/.installed-train: $(VENV)/.installed-dev
	$(INSTALL) --editable ".[train,cluster]"
	@touch $@
