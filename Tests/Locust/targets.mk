LOCUST_VENV := .build/locust

.PHONY: test-locust

# Runs Examples/locustfile.py with a master and two workers.
test-locust: build test-tools $(LOCUST_VENV)/installed
	$(VENV)/bin/ruff check Examples/locustfile.py
	$(VENV)/bin/ruff format --check Examples/locustfile.py
	$(ISOLATED) $(VENV)/bin/pytest Tests/Locust $(ARGS)

$(LOCUST_VENV)/installed: Tests/Locust/requirements.txt
	/usr/bin/python3 -m venv $(LOCUST_VENV)
	$(LOCUST_VENV)/bin/pip install --quiet --requirement $<
	touch $@
