// Package cli is the command line: one file for each command.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9/logging"

	"roster/internal/app"
)

type commandLine struct {
	Config    app.Config `embed:""`
	LogLevel  slog.Level `group:"Log" default:"info" help:"debug, info, warn or error."`
	LogFormat string     `group:"Log" default:"text" enum:"text,json" help:"text or json."`

	Serve   serveCommand   `cmd:"" default:"1" help:"Migrate the schema, recover if need be, and serve. This is the default."`
	Status  statusCommand  `cmd:"" help:"Show readiness, the number of accounts and the backlog."`
	Verify  verifyCommand  `cmd:"" help:"Compare Redis with the backup, both ways."`
	Restore restoreCommand `cmd:"" help:"Bring back what either store has lost, and exit."`
	Import  importCommand  `cmd:"" help:"Add the accounts of a CSV or JSON Lines file."`
	Export  exportCommand  `cmd:"" help:"Write every account to standard output, with its password hash."`
	Users   usersCommand   `cmd:"" help:"Find accounts, and change them."`
	Events  eventsCommand  `cmd:"" help:"Print what has happened to accounts, oldest first."`
	Invite  inviteCommand  `cmd:"" help:"Print a link that lets somebody sign up, for --signups invite."`
	Learn   learnCommand   `cmd:"" help:"Open the walkthrough, or run one of its experiments. It uses stores of its own."`
	Version versionCommand `cmd:"" help:"Name this build."`
}

// invocation is what every command is given. Results go to stdout, and all else to stderr.
type invocation struct {
	config         app.Config
	stdout, stderr io.Writer
	log            *slog.Logger
	walkthrough    fs.FS
	// mayCreate lets the command begin an installation in empty stores.
	mayCreate bool
}

// Run carries out a command line, and returns the exit code. Ending ctx asks the
// command to stop. walkthrough holds the files that `roster learn` serves.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer, walkthrough fs.FS) int {
	var line commandLine
	parser := kong.Must(&line,
		kong.Name("roster"),
		kong.Description("A user registration service, with Redis as the record and MySQL as its backup."),
		kong.DefaultEnvars("ROSTER"),
		kong.Writers(stdout, stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	command, err := parser.Parse(args)
	if err == nil {
		err = checkDataDir(command, line.Config)
	}
	if err != nil {
		report(stderr, err, "Run `roster --help` for the commands and flags.\n")
		return 2
	}
	// The Redis client would log each failed dial; its errors reach our own log.
	logging.Disable()
	logOut, flushLog := stderr, func() {}
	if command.Command() == "serve" {
		buffer := newLogBuffer(stderr)
		logOut, flushLog = buffer, buffer.flush
	}
	err = command.Run(invocation{config: line.Config, stdout: stdout, stderr: stderr, log: line.logger(logOut), walkthrough: walkthrough})
	flushLog()
	if err != nil {
		report(stderr, err, "")
		return 1
	}
	return 0
}

// checkDataDir refuses a --data-dir that a variable, perhaps a forgotten one, would overrule.
func checkDataDir(command *kong.Context, config app.Config) error {
	given := func(flag string) bool {
		return slices.ContainsFunc(command.Path, func(part *kong.Path) bool { return part.Flag != nil && part.Flag.Name == flag })
	}
	name, _, _ := strings.Cut(command.Command(), " ")
	usesNoStores, keepsMailThere := name == "learn" || name == "version", name == "serve" && config.SMTP == ""
	if given("data-dir") && config.Redis != "" && !given("redis") && !usesNoStores && !keepsMailThere {
		return errors.New("--data-dir would be ignored, because ROSTER_REDIS is set: " +
			"unset ROSTER_REDIS and ROSTER_MYSQL to use the folder, or leave --data-dir out to use the servers")
	}
	return nil
}

// report says nothing if the reader of the output has left, as `head` does.
func report(stderr io.Writer, err error, advice string) {
	if failed, isFile := errors.AsType[*fs.PathError](err); !isFile || !errors.Is(failed, syscall.EPIPE) {
		_, _ = fmt.Fprintf(stderr, "roster: %v\n%s", err, advice)
	}
}

func (line commandLine) logger(out io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: line.LogLevel}
	if line.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

func (in invocation) printf(format string, args ...any) error {
	_, err := fmt.Fprintf(in.stdout, format, args...)
	return err
}

// printJSON writes one value. With no indent, it takes one line.
func printJSON[Value any](out io.Writer, value Value, indent string) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
