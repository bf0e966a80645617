// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/top/terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "util/text.h"
#include "util/util.h"

/* How long Esc waits to see whether it starts another key's sequence. */
#define ESCAPE_MS 50
#define DELETE 0x7f
#define CONTROL_L 0x0c
#define DEFAULT_COLOUR (-1)

static SCREEN *terminal;
static attr_t attributes[STYLES];

/* For the signal handler, which may not call ncurses. */
static struct termios former_modes;
static char farewell[256];
static volatile sig_atomic_t is_open;

static void restore_and_die(int number)
{
	if (is_open) {
		ssize_t ignored = write(STDOUT_FILENO, farewell, strlen(farewell));

		(void)ignored;
		tcsetattr(STDOUT_FILENO, TCSANOW, &former_modes);
		messages_release();
	}
	raise(number);
}

static bool kills(int number)
{
	static const int harmless[] = { SIGCHLD, SIGCONT, SIGURG, SIGWINCH,
					SIGTSTP, SIGTTIN, SIGTTOU };

	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		if (number == harmless[i])
			return false;
	return true;
}

static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	return text && text != (char *)-1 ? text : "";
}

static void guard_against_signals(void)
{
	static const char *const undoing[] = { "sgr0", "op", "cnorm", "rmkx", "rmcup" };
	struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND },
			 former;

	farewell[0] = '\0';
	/* What follows "$<" is a delay, for hardware that needs one. */
	for (size_t i = 0; i < ARRAY_SIZE(undoing); i++) {
		const char *text = capability(undoing[i]);

		text_append(farewell, sizeof(farewell), "%.*s",
			    (int)((strstr(text, "$<") ?: strchr(text, '\0')) - text), text);
	}
	for (int number = 1; number < NSIG; number++)
		if (kills(number) && !sigaction(number, NULL, &former) &&
		    former.sa_handler == SIG_DFL)
			sigaction(number, &action, NULL);
}

static void choose_attributes(void)
{
	static const struct {
		attr_t alone;
		short colour;
	} styles[STYLES] = {
		[STYLE_PLAIN] = { A_NORMAL, DEFAULT_COLOUR },
		[STYLE_STRONG] = { A_BOLD, DEFAULT_COLOUR },
		[STYLE_FAINT] = { A_DIM, DEFAULT_COLOUR },
		[STYLE_HEADING] = { A_BOLD | A_UNDERLINE, DEFAULT_COLOUR },
		[STYLE_CURSOR] = { A_REVERSE, COLOR_CYAN },
		[STYLE_TX] = { A_NORMAL, COLOR_GREEN },
		[STYLE_RX] = { A_NORMAL, COLOR_CYAN },
		[STYLE_WARNING] = { A_BOLD, COLOR_YELLOW },
		[STYLE_ALARM] = { A_BOLD, COLOR_RED },
	};
	const char *refusal = getenv("NO_COLOR");
	bool coloured = !(refusal && refusal[0]) && has_colors() && start_color() == OK;
	short background = coloured && use_default_colors() == OK ? DEFAULT_COLOUR : COLOR_BLACK;

	for (int style = 0; style < STYLES; style++) {
		attributes[style] = styles[style].alone;
		if (coloured && styles[style].colour != DEFAULT_COLOUR &&
		    init_pair((short)style, styles[style].colour, background) == OK)
			attributes[style] |= COLOR_PAIR(style);
	}
}

int terminal_open(void)
{
	if (!isatty(STDIN_FILENO) || tcgetattr(STDOUT_FILENO, &former_modes)) {
		log_line(
			"top needs a terminal; for a pipe or a file, use `rdmasnoop` or `rdmasnoop ports`");
		return -ENOTTY;
	}
	/* The terminal's own size, and not what LINES and COLUMNS were when they were set. */
	use_tioctl(TRUE);
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal || !capability("cup")[0]) {
		terminal_close();
		log_line("cannot draw on a terminal of type '%s'; try TERM=xterm",
			 getenv("TERM") ?: "");
		return -ENOTTY;
	}
	guard_against_signals();
	is_open = true;
	messages_hold();
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_MS);
	choose_attributes();
	return 0;
}

void terminal_close(void)
{
	if (!terminal)
		return;
	endwin();
	is_open = false;
	delscreen(terminal);
	terminal = NULL;
	messages_release();
}

int terminal_key(void)
{
	int code = getch();

	if (code == CONTROL_L)
		clearok(curscr, TRUE);
	if (code == DELETE || code == '\b')
		return KEY_BACKSPACE;
	return code == KEY_ENTER ? '\n' : code;
}

struct screen terminal_begin(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && is_term_resized(size.ws_row, size.ws_col))
		resizeterm(size.ws_row, size.ws_col);
	erase();
	return (struct screen){ LINES, COLS, !strcmp(nl_langinfo(CODESET), "UTF-8") };
}

int terminal_put(int y, int x, enum style style, const char *text)
{
	attrset(attributes[style]);
	if (x < COLS)
		mvaddnstr(y, x, text, (int)text_fit(text, COLS - x));
	attrset(A_NORMAL);
	return x + text_width(text);
}

void terminal_put_line(int y, enum style style, const char *text)
{
	mvhline(y, 0, ' ' | attributes[style], COLS);
	terminal_put(y, 0, style, text);
}

void terminal_show(void)
{
	refresh();
}
