package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"roster/internal/app"
	"roster/internal/transfer"
)

type importCommand struct {
	File      string             `arg:"" help:"CSV, or JSON Lines if the name ends in .jsonl; - for standard input."`
	DryRun    bool               `help:"Report what would happen, and import nothing."`
	Revive    bool               `help:"Let a row bring back a deleted account under its old id, if its name and email are free."`
	Format    transfer.Format    `enum:",csv,jsonl" default:"" placeholder:"FORMAT" help:"csv or jsonl. Default: from the file's name."`
	DateOrder transfer.DateOrder `enum:",dmy,mdy" default:"" placeholder:"ORDER" help:"How to read a date such as 01/02/2024: dmy or mdy. Default: refuse it."`
}

func (c importCommand) Run(ctx context.Context, in invocation) error {
	file := os.Stdin
	if c.File != "-" {
		var err error
		if file, err = os.Open(c.File); err != nil {
			return err
		}
		defer file.Close()
	}
	in.mayCreate = true
	return in.withService(ctx, func(a *app.App) error {
		var firstRefusal string
		summary, err := c.importFile(ctx, in, a, file, func(line int, cause error) {
			refusal := fmt.Sprintf("line %d: %v", line, cause)
			firstRefusal = cmp.Or(firstRefusal, refusal)
			_ = in.printf("%s\n", refusal) // a broken stdout fails again at the summary
		})
		if err != nil && summary == (transfer.Summary{}) {
			return err
		}
		imported := "imported"
		if c.DryRun {
			imported = "would be imported"
		}
		err = errors.Join(err, in.printf("%d %s, %d already there, %d refused\n", summary.Created, imported, summary.Skipped, summary.Refused))
		if err == nil && summary.Refused > 0 {
			return fmt.Errorf("mend the refused rows, and run the same command again; the first is %s", firstRefusal)
		}
		return err
	})
}

func (c importCommand) importFile(ctx context.Context, in invocation, a *app.App, file *os.File, refused func(int, error)) (transfer.Summary, error) {
	info, err := file.Stat()
	if err != nil {
		return transfer.Summary{}, err
	}
	var source io.Reader = file
	makeRoom := func() {}
	// A pipe has no size to measure progress against.
	if info.Mode().IsRegular() {
		bar := in.startProgress("importing", info.Size())
		defer bar.finish()
		source, makeRoom = progressReader{file, bar}, bar.clear
	}
	return transfer.Importer{
		Accounts: a.Accounts, Profiles: a.Profiles,
		Format: c.format(), DateOrder: c.DateOrder, DryRun: c.DryRun, Revive: c.Revive,
		Refused: func(line int, cause error) {
			makeRoom()
			refused(line, cause)
		},
		Note: func(note string) {
			makeRoom()
			in.log.Warn(note)
		},
	}.Run(ctx, source)
}

func (c importCommand) format() transfer.Format {
	if c.Format != "" {
		return c.Format
	}
	switch strings.ToLower(filepath.Ext(c.File)) {
	case ".jsonl", ".ndjson", ".json":
		return transfer.JSONLines
	}
	return transfer.CSV
}

type progressReader struct {
	file io.Reader
	bar  *progress
}

func (r progressReader) Read(buffer []byte) (int, error) {
	n, err := r.file.Read(buffer)
	r.bar.add(n)
	return n, err
}
