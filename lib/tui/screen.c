#include "tui/screen.h"

#include <limits.h>
#include <poll.h>
#include <unistd.h>
#include <wchar.h>

#include "base/escape.h"

#define ESCAPE_DELAY_MS 25
#define SIDE_STEP 16
#define CTRL(letter) ((letter)&0x1f)

int kt_screen_open(struct kt_screen *screen, bool colour, const volatile sig_atomic_t *stop,
		   struct kt_err *err)
{
	const char *type = getenv("TERM");

	*screen = (struct kt_screen){ .stop = stop };
	if (!isatty(STDOUT_FILENO) || !type || kt_streq(type, "dumb"))
		return -ENOTTY;
	screen->keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!screen->keyboard)
		return -ENOTTY;
	screen->terminal = newterm(NULL, stdout, screen->keyboard);
	if (!screen->terminal) {
		kt_screen_close(screen);
		return kt_fail(err, -ENOENT,
			       "the terminal type '%s' is unknown here; try TERM=xterm", type);
	}
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);
	set_escdelay(ESCAPE_DELAY_MS);
	screen->colour =
		colour && has_colors() && start_color() == OK && use_default_colors() == OK;
	if (screen->colour) {
		init_pair(KT_HUE_WARM, COLOR_YELLOW, -1);
		init_pair(KT_HUE_COOL, COLOR_CYAN, -1);
		init_pair(KT_HUE_ALARM, COLOR_RED, -1);
	}
	return 0;
}

void kt_screen_close(struct kt_screen *screen)
{
	if (screen->terminal) {
		endwin();
		delscreen(screen->terminal);
	}
	if (screen->keyboard && screen->keyboard != stdin)
		fclose(screen->keyboard);
	kt_buf_fini(&screen->escaped);
	*screen = (struct kt_screen){ 0 };
}

static bool has_hung_up(const struct kt_screen *screen)
{
	struct pollfd keyboard = { fileno(screen->keyboard), POLLIN };

	return poll(&keyboard, 1, 0) > 0 && keyboard.revents & (POLLHUP | POLLERR | POLLNVAL);
}

int kt_screen_key(struct kt_screen *screen, int timeout_ms)
{
	wint_t key;
	int kind;

	if (screen->stop && *screen->stop)
		return KEY_EXIT;
	timeout(timeout_ms);
	kind = get_wch(&key);
	if (kind == ERR)
		return has_hung_up(screen) ? KEY_EXIT : KT_KEY_NONE;
	if (kind == KEY_CODE_YES)
		return key == KEY_ENTER ? '\n' : (int)key;
	if (key == CTRL('l'))
		clearok(curscr, true);
	if (key == 0x7f || key == CTRL('h'))
		return KEY_BACKSPACE;
	return key == '\r' ? '\n' : key > 0x7f ? KT_KEY_TEXT + (int)key : (int)key;
}

attr_t kt_screen_hue(const struct kt_screen *screen, enum kt_hue hue)
{
	return screen->colour ? COLOR_PAIR(hue) : A_NORMAL;
}

static void put(struct kt_screen *screen, int y, int x, int width, attr_t attr, const char *text,
		size_t len, int skip)
{
	int column = -skip;
	const char *at, *end;

	width = kt_min(width, COLS - x);
	if (width <= 0 || y < 0 || y >= LINES)
		return;
	screen->escaped.len = 0;
	kt_escape_terminal(&screen->escaped, text, len);
	at = kt_buf_str(&screen->escaped);
	end = at + screen->escaped.len;
	attrset(attr);
	mvhline(y, x, ' ' | attr, width);
	for (size_t size; at < end; at += size) {
		u32 code = '?';
		wchar_t wide;
		int cells;

		size = kt_utf8_decode(at, (size_t)(end - at), &code) ?: 1;
		cells = wcwidth((wchar_t)code);
		wide = cells < 0 ? L'?' : (wchar_t)code; /* the locale cannot show it */
		cells = cells < 0 ? 1 : cells;
		if (column + cells > width)
			break;
		if (column >= 0 && cells)
			mvaddnwstr(y, x + column, &wide, 1);
		else if (column > 0)
			addnwstr(&wide, 1);
		column += cells;
	}
	attrset(A_NORMAL);
}

void kt_screen_text(struct kt_screen *screen, int y, int x, int width, attr_t attr,
		    const char *text, int skip)
{
	put(screen, y, x, width, attr, text, strlen(text), skip);
}

void kt_screen_line(struct kt_screen *screen, int y, attr_t attr, const char *fmt, ...)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	va_list ap;

	va_start(ap, fmt);
	kt_buf_vprintf(&text, fmt, ap);
	va_end(ap);
	put(screen, y, 0, COLS, attr, kt_buf_str(&text), strcspn(kt_buf_str(&text), "\n"), 0);
}

size_t kt_screen_lines(struct kt_screen *screen, int y, int height, const char *text, size_t first,
		       int skip)
{
	size_t count = 0;

	for (; *text; count++) {
		size_t len = strcspn(text, "\n");

		if (count >= first && count - first < (size_t)kt_max(height, 0))
			put(screen, y + (int)(count - first), 0, COLS, A_NORMAL, text, len, skip);
		text += len + (text[len] == '\n');
	}
	return count;
}

bool kt_scroll_key(struct kt_scroll *scroll, int key, int height)
{
	size_t page = (size_t)kt_max(height - 1, 1);

	if (key == KEY_DOWN || key == 'j')
		scroll->cursor++;
	else if (key == KEY_UP || key == 'k')
		scroll->cursor -= scroll->cursor > 0;
	else if (key == KEY_NPAGE)
		scroll->cursor += page;
	else if (key == KEY_PPAGE)
		scroll->cursor -= kt_min(page, scroll->cursor);
	else if (key == KEY_HOME || key == 'g')
		scroll->cursor = 0;
	else if (key == KEY_END || key == 'G')
		scroll->cursor = SIZE_MAX / 2;
	else if (key == KEY_RIGHT || key == 'l')
		scroll->left += SIDE_STEP;
	else if (key == KEY_LEFT || key == 'h')
		scroll->left = kt_max(scroll->left - SIDE_STEP, 0);
	else
		return false;
	return true;
}

void kt_scroll_fit(struct kt_scroll *scroll, size_t count, int height)
{
	size_t shown = (size_t)kt_max(height, 1);

	scroll->cursor = kt_min(scroll->cursor, count ? count - 1 : 0);
	scroll->top = kt_min(scroll->top, count > shown ? count - shown : 0);
	scroll->top = kt_min(scroll->top, scroll->cursor);
	if (scroll->cursor - scroll->top >= shown)
		scroll->top = scroll->cursor - shown + 1;
}

enum kt_prompt_result kt_prompt_key(struct kt_prompt *prompt, int key)
{
	size_t len = strlen(prompt->text), size;
	char bytes[MB_LEN_MAX];

	if (key == '\n' || key == KT_KEY_ESCAPE) {
		prompt->label = NULL;
		return key == '\n' ? KT_PROMPT_DONE : KT_PROMPT_CANCELLED;
	}
	if (key == KEY_BACKSPACE || key == CTRL('u')) {
		while (len && (key != KEY_BACKSPACE || ((u8)prompt->text[len - 1] & 0xc0) == 0x80))
			len--;
		prompt->text[len - (len > 0)] = '\0';
		return KT_PROMPT_CHANGED;
	}
	if (key < KT_KEY_TEXT && (key < ' ' || key > '~'))
		return KT_PROMPT_SAME;
	size = wcrtomb(bytes, (wchar_t)(key % KT_KEY_TEXT), &(mbstate_t){ 0 });
	if (size > sizeof(bytes) || len + size >= sizeof(prompt->text))
		return KT_PROMPT_SAME;
	memcpy(prompt->text + len, bytes, size);
	prompt->text[len + size] = '\0';
	return KT_PROMPT_CHANGED;
}

void kt_prompt_draw(struct kt_screen *screen, const struct kt_prompt *prompt)
{
	int label = (int)strlen(prompt->label) + 1,
	    over = label + (int)strlen(prompt->text) + 1 - COLS;
	KT_AUTO_BUF struct kt_buf text = { 0 };

	kt_buf_printf(&text, "%s_", prompt->text);
	kt_screen_line(screen, LINES - 1, A_BOLD, "%s", prompt->label);
	kt_screen_text(screen, LINES - 1, label, COLS, A_NORMAL, kt_buf_str(&text),
		       kt_max(over, 0));
}
