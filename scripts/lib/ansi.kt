# Terminal

# Clears the screen, and moves to its top left.
function ansi_clear_screen() { print("\033[1;1H\033[J") }

# Sets the colour of text: 30 to 37.
function ansi_set_color(fg:long) { printf("\033[%dm", fg) }

# Also sets the background: 40 to 47.
function ansi_set_color(fg:long, bg:long) { printf("\033[%d;%dm", bg, fg) }

# Also sets an attribute, such as 1 for bold.
function ansi_set_color(fg:long, bg:long, attr:long) { printf("\033[%d;%d;%dm", bg, fg, attr) }

function ansi_set_color2(fg:long, bg:long) { ansi_set_color(fg, bg) }

function ansi_set_color3(fg:long, bg:long, attr:long) { ansi_set_color(fg, bg, attr) }

# Goes back to the plain colours.
function ansi_reset_color() { print("\033[0m") }

# Moves to the start of the next line.
function ansi_new_line() { print("\033[1E") }

# Moves to a row and a column, counted from 1.
function ansi_cursor_move(row:long, column:long) { printf("\033[%d;%dH", row, column) }

# Hides the cursor.
function ansi_cursor_hide() { print("\033[?25l") }

# Shows it again.
function ansi_cursor_show() { print("\033[?25h") }

# Remembers where the cursor is.
function ansi_cursor_save() { print("\033[s") }

# Moves it back there.
function ansi_cursor_restore() { print("\033[u") }
