# Prints the URLs that pip is configured to install from.
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI

options = create_command("install").parse_args([])[0]
for url in [options.index_url] + options.extra_index_urls + options.find_links:
    print(url)
    # The default index serves its files from another host, which no configuration option names.
    if url.rstrip("/") == PyPI.simple_url:
        print("https://" + PyPI.file_storage_domain)
