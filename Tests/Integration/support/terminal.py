"""A program on a pseudo-terminal, and the screen that a person would see."""

import asyncio
import codecs
import contextlib
import fcntl
import html
import os
import pty
import re
import struct
import termios
import unicodedata

from support.processes import until

WHITE, BLUE, GREEN, YELLOW, RED, BOLD, FAINT = 37, 34, 32, 33, 31, 1, 2
INKS = {WHITE: "#eeeeec", BLUE: "#729fcf", GREEN: "#8ae234", YELLOW: "#fce94f", RED: "#ff6b6b", FAINT: "#8a8f98"}
BLANK = (" ", 0)


class Screen:
    """As much of an xterm as the console and libedit use, of endless height. Any other sequence is a fault."""

    TOKEN = re.compile(r"\x1b\[(\d*)([A-Za-z@])|\x1b\[?\d*\Z|.", re.DOTALL)

    def __init__(self, columns):
        self.columns, self.rows, self.faults = columns, [[BLANK] * columns], []
        self.row = self.column = self.style = 0
        self._unfinished = ""

    @property
    def lines(self):
        return ["".join(letter for letter, _ in row).rstrip() for row in self.rows]

    def feed(self, text):
        text, self._unfinished = self._unfinished + text, ""
        for token in self.TOKEN.finditer(text):
            if token[2]:
                self._sequence(token[2], int(token[1] or 0))
            elif token[0][0] == "\x1b" and token.end() == len(text):
                self._unfinished = token[0]
            else:
                self._letter(token[0])

    def _down(self):
        self.row += 1
        if self.row == len(self.rows):
            self.rows.append([BLANK] * self.columns)

    def _letter(self, letter):
        if letter == "\n":
            self._down()
        elif letter == "\r":
            self.column = 0
        elif letter == "\b":
            self.column = max(min(self.column, self.columns - 1) - 1, 0)
        elif unicodedata.category(letter) == "Cc":
            self.faults += [letter] * (letter != "\a")
        else:
            cells = [letter, ""] if unicodedata.east_asian_width(letter) == "W" else [letter]
            if self.column + len(cells) > self.columns:
                self.column = 0
                self._down()
            for cell in cells:
                self.rows[self.row][self.column] = (cell, self.style)
                self.column += 1

    def _sequence(self, command, number):
        if command == "m":
            self.style = number
            return
        row, at, count = self.rows[self.row], min(self.column, self.columns - 1), max(number, 1)
        self.column = {"C": at + count, "D": at - count, "G": count - 1}.get(command, at)
        if command == "A":
            self.row -= count
        elif command in "JK" and number == 0:
            row[at:] = []
            if command == "J":
                del self.rows[self.row + 1 :]
        elif command in "P@":
            row[at : at + count * (command == "P")] = [BLANK] * count * (command == "@")
        elif command not in "CDG":
            self.faults.append(f"ESC [{number}{command}")
        row[:] = (row + [BLANK] * self.columns)[: self.columns]

    def svg(self):
        texts = []
        for number, row in enumerate(self.rows):
            cells = "".join(chr(style + 48) if letter != " " else " " for letter, style in row)
            for run in re.finditer(r"(\S)(?:\1| (?=\1))*", cells):
                style, words = ord(run[1]) - 48, "".join(letter for letter, _ in row[run.start() : run.end()])
                weight = ' font-weight="bold"' * (style == BOLD)
                texts.append(
                    f'<text x="{12 + run.start() * 8}" y="{24 + number * 17}" textLength="{len(words) * 8}" '
                    f'fill="{INKS.get(style, "#d3d7cf")}"{weight}>{html.escape(words)}</text>\n'
                )
        size = f'width="{24 + self.columns * 8}" height="{20 + len(self.rows) * 17}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="13">\n'
            f'<rect {size} rx="6" fill="#1d1f21"/>\n{"".join(texts)}</svg>\n'
        )


def take_terminal():
    os.setsid()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    """A program with a person's keys. `raw` is every character that it wrote."""

    PROMPT = r"peerd( \(not connected\))?>$"

    def __init__(self, columns=120):
        self.screen, self.raw = Screen(columns), ""
        self._keys, self.device = pty.openpty()
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._mark = 0
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("HHHH", 50, columns, 0, 0))

    async def start(self, processes, *command, **options):
        ends = dict.fromkeys(["stdin", "stdout", "stderr"], self.device)
        self.process = await processes.start(*command, preexec_fn=take_terminal, **ends, **options)
        asyncio.get_running_loop().add_reader(self._keys, self._read)
        return self

    def close(self):
        asyncio.get_running_loop().remove_reader(self._keys)
        os.close(self._keys)
        os.close(self.device)
        print("\n".join(self.screen.lines[-80:]))
        assert self.screen.faults == []

    def _read(self):
        with contextlib.suppress(OSError):
            self.raw += (text := self._decoder.decode(os.read(self._keys, 1 << 16)))
            self.screen.feed(text)

    @property
    def line(self):
        """The one that the cursor is on."""
        return self.screen.lines[self.screen.row]

    @property
    def recent(self):
        """What has appeared since the last `enter`."""
        return "\n".join(self.screen.lines[self._mark :])

    def type(self, keys):
        os.write(self._keys, keys.encode())

    async def asks(self, pattern=PROMPT, seconds=20):
        await until(lambda: self.screen.row >= self._mark and re.search(pattern, self.line), seconds)

    async def enter(self, keys, then=PROMPT, seconds=20):
        """Types a line, waits for the next prompt, and returns what came between."""
        self._mark = self.screen.row + 1
        self.type(keys + "\r")
        await self.asks(then, seconds)
        return self.recent

    async def shows(self, text):
        await until(lambda: text in self.recent)

    def style_of(self, text):
        """Of the last place where it is on the screen."""
        row, line = [each for each in zip(self.screen.rows, self.screen.lines, strict=True) if text in each[1]][-1]
        return row[line.index(text)][1]
