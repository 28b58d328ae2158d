"""The dummy key that tests bind to a host, and the port of the plain HTTP server for it."""

VALUE = "sk-ant-api03-Dummy0Key1For2Tests3Only4-aBcD_eFgH5iJkL6mNoP7qRsT"
PLAIN_PORT = 8000
