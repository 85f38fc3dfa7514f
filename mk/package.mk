# make install    PREFIX is /usr/local unless given; DESTDIR goes in front of every path
# make deb        builds build/structd_VERSION_ARCHITECTURE.deb
# make check-deb  builds that from a clone of the last commit, unpacks it elsewhere and tries it

PREFIX ?= /usr/local
UNIT_DIR ?= $(PREFIX)/lib/systemd/system
MAINTAINER ?= $(shell id -un) <$(shell id -un)@localhost>

VERSION = $(shell sed -n 's/^.define STRUCTD_VERSION "\(.*\)"/\1/p' api/config/version.h)
INSTALLED_DOCS = $(DESTDIR)$(PREFIX)/share/doc/structd

build/structd.1: build/structd packaging/manual.awk packaging/structd.1.in
	@build/structd --help | awk -v version=$(VERSION) -f packaging/manual.awk - packaging/structd.1.in >$@

.PHONY: install deb check-deb
install: all
	@$(MAKE) -s build/structd.1
	install -D build/structd "$(DESTDIR)$(PREFIX)/bin/structd"
	install -Dm644 build/structd.1 "$(DESTDIR)$(PREFIX)/share/man/man1/structd.1"
	install -Dm644 packaging/structd.sysusers "$(DESTDIR)$(PREFIX)/lib/sysusers.d/structd.conf"
	sed 's|@PREFIX@|$(PREFIX)|' packaging/structd.service.in >build/structd.service
	install -Dm644 build/structd.service "$(DESTDIR)$(UNIT_DIR)/structd.service"
	install -Dm644 -t "$(INSTALLED_DOCS)" README.md CHANGELOG.md openapi.yaml
	install -Dm644 -t "$(INSTALLED_DOCS)/docs" $(wildcard docs/*.*)

deb:
	@scripts/packages install build deb
	@$(MAKE) all
	@rm -rf build/deb && mkdir build/deb && cp -R packaging/debian build/deb
	@printf 'structd (%s) unstable; urgency=medium\n\n  * Version %s.\n\n -- %s  %s\n' \
	    $(VERSION) $(VERSION) '$(MAINTAINER)' "$$(date -R)" >build/deb/debian/changelog
	@sed -i 's|@MAINTAINER@|$(MAINTAINER)|' build/deb/debian/control
	@cd build/deb && DEB_RULES_REQUIRES_ROOT=no debian/rules binary

check-deb:
	@scripts/packages install build deb
	@packaging/check
