# What needs Node: real clients against the real program, and the linters for JavaScript and
# OpenAPI. `make test-clients T=sdk` runs the tests whose name contains a word.

NODE_TOOLS := node_modules/.package-lock.json
TSC := npx tsc --strict --skipLibCheck --target es2022 --module nodenext
CLIENT_TESTS = $(wildcard tests/clients/$(if $(T),*$(T))*.test.js)

$(NODE_TOOLS): package.json package-lock.json
	npm ci --ignore-scripts

# The TypeScript client: its source in build/sdk/src, and JavaScript with types in build/sdk/dist.
build/sdk/dist/index.js: openapi.yaml $(NODE_TOOLS)
	@rm -rf build/sdk
	npx openapi-ts --silent --no-log-file --file scripts/sdk.config.js
	@# The generated event streams do not ask for text/event-stream, and no setting makes them.
	sed -i "s|^      if (lastEventId !== undefined) {|      headers.set('Accept', 'text/event-stream');\n&|" \
	    build/sdk/src/core/serverSentEvents.gen.ts
	$(TSC) --declaration --outDir $(@D) build/sdk/src/*.ts

# Clients from two other generators, only to test that openapi.yaml suits them.
OTHER_SDKS := build/other-sdks/orval.js build/other-sdks/oazapfts.js

build/other-sdks/orval.js: openapi.yaml $(NODE_TOOLS)
	npx orval --input $< --output $(@:.js=.ts) --client fetch >/dev/null
	$(TSC) --declaration $(@:.js=.ts)

build/other-sdks/oazapfts.js: openapi.yaml $(NODE_TOOLS)
	@mkdir -p $(@D)
	npx oazapfts $< $(@:.js=.ts)
	$(TSC) --declaration $(@:.js=.ts)

build/cities.txt: scripts/cities.js $(NODE_TOOLS)
	@mkdir -p $(@D)
	node $< >$@

.PHONY: sdk test-clients lint-js
sdk: build/sdk/dist/index.js

test-clients: all sdk $(OTHER_SDKS)
	@scripts/packages install clients
	$(TSC) --noEmit --checkJs tests/clients/sdk*.test.js
	node --test $(CLIENT_TESTS)

lint-js: $(NODE_TOOLS)
	npx eslint --max-warnings 0
	REDOCLY_SUPPRESS_UPDATE_NOTICE=true npx redocly lint --format stylish openapi.yaml
