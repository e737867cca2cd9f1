LOCUST_VENV := .build/locust

.PHONY: test-locust locust-tools

# Runs Examples/locustfile.py with a master and two workers.
test-locust: build test-tools locust-tools
	$(ISOLATED) $(VENV)/bin/pytest Tests/Locust $(ARGS)

# Apart from the other tools, because Locust patches any pytest that it is installed with.
locust-tools: $(LOCUST_VENV)/installed

$(LOCUST_VENV)/installed: Tests/Locust/requirements.txt
	/usr/bin/python3 -m venv $(LOCUST_VENV)
	$(LOCUST_VENV)/bin/pip install --quiet --requirement $<
	touch $@
