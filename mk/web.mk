# The dashboard goes into the program as one bundle: each file's name and then its text, both ended
# by a NUL. Chart.js comes from Debian, and the page reads openapi.yaml as JSON.

CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
WEB_FILES := $(sort $(shell find web -name '*.html' -o -name '*.css' -o -name '*.js' -o -name '*.svg'))

build/openapi.json: openapi.yaml
	@mkdir -p $(@D)
	@fy-tool --dump --mode json-oneline $< >$@

# The folders are named so that removing a file rebuilds it too.
build/web.bundle: $(WEB_FILES) $(CHART_JS) build/openapi.json $(shell find web -type d)
	@echo "  PACK $@"
	@pack() { printf '%s\0' "$$1" && cat "$$2" && printf '\0'; }; set -e; \
	{ for file in $(WEB_FILES); do pack "$${file#web/}" "$$file"; done; \
	  pack chart.js $(CHART_JS); pack openapi.json build/openapi.json; } >$@

$(foreach flavour,$(FLAVOURS),build/$(flavour)/api/routes/dashboard.o): build/web.bundle

.PHONY: lint-web test-dashboard
# `make test-clients` has one visit in each of these settings. This has every test in each.
test-dashboard: all $(NODE_TOOLS)
	@scripts/packages install clients
	set -e; for setting in upstream prefix firefox; do \
	    SETTING=$$setting node --test tests/clients/dashboard-*.test.js; done

lint-js: lint-web
lint-web: $(NODE_TOOLS)
	npx tsc --project web
	npx prettier --check --print-width 100 --single-quote web tests/clients/dashboard*.js
