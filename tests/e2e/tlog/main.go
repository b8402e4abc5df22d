// Checks a checkpoint or a tlog-proof with Go's own packages for the checksum database.
//
//	tlog FILE KEY CHAIN_HASHES [WITNESS_KEY]
//
// CHAIN_HASHES has one hash in hex on each line. The tree is built from them afresh.
package main

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

type witness struct{ fields []string }

func (w witness) Name() string    { return w.fields[0] }
func (w witness) KeyHash() uint32 { return uint32(must(strconv.ParseUint(w.fields[1], 16, 32))) }
func (w witness) Verify(text, signature []byte) bool {
	key := must(base64.StdEncoding.DecodeString(w.fields[2]))
	message := fmt.Sprintf("cosignature/v1\ntime %d\n%s", binary.BigEndian.Uint64(signature), text)
	return key[0] == 4 && ed25519.Verify(key[1:], []byte(message), signature[8:])
}

func main() {
	signed, proof := must(os.ReadFile(os.Args[1])), []byte(nil)
	if bytes.HasPrefix(signed, []byte("c2sp.org/tlog-proof@v1\n")) {
		proof, signed, _ = bytes.Cut(signed, []byte("\n\n"))
	}
	head := strings.Split(must(note.Open(signed, note.VerifierList(must(note.NewVerifier(os.Args[2]))))).Text, "\n")
	if len(os.Args) > 4 {
		must(note.Open(signed, note.VerifierList(witness{strings.SplitN(os.Args[4], "+", 3)})))
	}
	size, root := must(strconv.ParseInt(head[1], 10, 64)), must(tlog.ParseHash(head[2]))

	var entries [][]byte
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return
	})
	for number, line := range strings.Fields(string(must(os.ReadFile(os.Args[3])))) {
		entries = append(entries, must(hex.DecodeString(line)))
		stored = append(stored, must(tlog.StoredHashes(int64(number), entries[number], reader))...)
	}
	if must(tlog.TreeHash(size, reader)) != root {
		log.Fatal("the root is not that of these events")
	}
	if proof != nil {
		lines := strings.Split(string(proof), "\n")[2:]
		index := must(strconv.ParseInt(strings.TrimPrefix(lines[0], "index "), 10, 64))
		var path tlog.RecordProof
		for _, line := range lines[1:] {
			path = append(path, must(tlog.ParseHash(line)))
		}
		must(0, tlog.CheckRecord(path, size, root, index, tlog.RecordHash(entries[index])))
	}
}
