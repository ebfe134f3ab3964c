package transfer

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxRowBytes = 1 << 20

var errTooLong = errors.New("the line is longer than the limit of 1 MiB")

type line struct {
	number int
	text   string
	// tooLong marks a line past maxRowBytes, whose text is not kept.
	tooLong bool
}

// lineReader splits text at LF, CRLF or CR, in bounded memory.
type lineReader struct {
	scanner *bufio.Scanner
	number  int
	// ahead holds the lines that were given back.
	ahead []line
	// skipping is true within a line that was already returned as too long.
	skipping bool
	// searched is how much of an unfinished line is known to hold no ending. The
	// scanner offers the whole line again after each read of a few kilobytes.
	searched int
}

func newLineReader(file io.Reader) *lineReader {
	r := &lineReader{scanner: bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))}
	r.scanner.Buffer(make([]byte, 64<<10), 2*maxRowBytes)
	r.scanner.Split(r.split)
	return r
}

// split yields each line with its ending. An over-long line comes in pieces.
func (r *lineReader) split(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexAny(data[r.searched:], "\r\n")
	if end >= 0 {
		end += r.searched
	}
	r.searched = 0
	switch {
	case end >= 0 && bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end+2], nil
	case end >= 0 && (data[end] == '\n' || end+1 < len(data)):
		return end + 1, data[:end+1], nil
	case end < 0 && len(data) > 0 && (r.skipping || len(data) > maxRowBytes), atEOF && len(data) > 0:
		return len(data), data, nil
	}
	r.searched = max(len(data)-1, 0) // the last byte may be a CR that awaits its LF
	return 0, nil, nil
}

// next returns io.EOF after the last line.
func (r *lineReader) next() (line, error) {
	if len(r.ahead) > 0 {
		first := r.ahead[0]
		r.ahead = r.ahead[1:]
		return first, nil
	}
	// After a failed read the scanner yields what it holds, which may be half a line.
	for r.scanner.Scan() && r.scanner.Err() == nil {
		piece := r.scanner.Bytes()
		text := bytes.TrimRight(piece, "\r\n")
		ended := len(text) < len(piece)
		if r.skipping {
			r.skipping = !ended
			continue
		}
		r.number++
		if len(text) > maxRowBytes {
			r.skipping = !ended
			return line{number: r.number, tooLong: true}, nil
		}
		return line{number: r.number, text: string(text)}, nil
	}
	if err := r.scanner.Err(); err != nil {
		return line{}, err
	}
	return line{}, io.EOF
}

// giveBack makes next return these lines again.
func (r *lineReader) giveBack(lines []line) {
	r.ahead = append(lines, r.ahead...)
}
