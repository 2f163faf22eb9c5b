package recorder

import (
	"bufio"
	"io"
)

// maxWaiting is how many lines of one direction may be on their way through the ledger.
const maxWaiting = 64

// pump reads lines of any length until the input ends or stop is closed. It calls begin
// for each at once, and what that returns in the order of the lines. So their waits for
// the ledger overlap, and yet no message overtakes another.
func pump(from io.Reader, stop <-chan struct{}, begin func(line []byte) (finish func())) {
	waiting, drained := make(chan func(), maxWaiting), make(chan struct{})
	go func() {
		defer close(drained)
		for finish := range waiting {
			finish()
		}
	}()
	defer func() {
		close(waiting)
		<-drained
	}()
	for lines := readLines(from, stop); ; {
		select {
		case line, more := <-lines:
			if !more {
				return
			}
			waiting <- begin(line)
		case <-stop:
			return
		}
	}
}

// readLines has a goroutine of its own, since nothing interrupts a read of standard input.
func readLines(from io.Reader, stop <-chan struct{}) <-chan []byte {
	lines := make(chan []byte)
	go func() {
		defer close(lines)
		for reader := bufio.NewReaderSize(from, 64<<10); ; {
			line, err := reader.ReadBytes('\n')
			if len(line) > 0 {
				select {
				case lines <- line:
				case <-stop:
					return
				}
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}
