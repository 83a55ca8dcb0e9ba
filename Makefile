# A front for the CMake presets. Each target first installs what it needs, and says so.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FILES ?=
ONLY ?=

build_preset = cmake --preset $(1) --log-level=WARNING >/dev/null && \
	cmake --build --preset $(1) --parallel $(JOBS)

.PHONY: all demo test test-all stress lint format bench clean
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

all:
	@scripts/install-packages build
	@$(call build_preset,default)

# A first try need not wait for the tests' programs.
demo:
	@scripts/install-packages build
	@echo "wisp: building the tool and the examples"
	@$(call build_preset,default) --target demo
	build/wisp record -o build/demo.wisp build/examples/compress $(FILES)
	build/wisp report build/demo.wisp

test:
	@scripts/install-packages build test
	@$(MAKE) all demo
	ctest --preset default --parallel $(JOBS)

test-all:
	@scripts/install-packages build test heavy
	@$(MAKE) all
	@$(call build_preset,sanitize)
	ctest --preset all --parallel $(JOBS) $(if $(ONLY),-R $(ONLY))

stress:
	@scripts/install-packages build test heavy
	@$(MAKE) all
	@$(call build_preset,sanitize)
	STRESS=1 pytest -q -p no:cacheprovider $$(grep -rlE 'STRESS|import.* rounds' tests --include='test_*.py')

lint:
	@scripts/install-packages build lint bench
	@$(call build_preset,lint)
	scripts/lint $(JOBS)

format:
	git ls-files -co --exclude-standard '*.c' '*.h' '*.cpp' | xargs clang-format -i

bench:
	@scripts/install-packages build bench
	@$(call build_preset,bench)
	python3 bench/run.py build $(ONLY)

clean:
	rm -rf build
