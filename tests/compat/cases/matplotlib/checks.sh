# shellcheck shell=bash
# Debian's Matplotlib, which keeps its settings in /etc and finds fonts through fontconfig.

check_plot() {
	/usr/bin/python3 -c 'from matplotlib import pyplot
pyplot.plot([1, 4, 9])
pyplot.title("Squares")
pyplot.savefig("plot.png")' 2>&1
	sha256sum plot.png
}

check_fonts() {
	fc-match sans-serif
}
