package auth

// BackupFile is where the server of a data folder keeps a token for backups. It is new at each start,
// and reads only the log's entries, which whoever can read the file can read from the folder too.
const BackupFile = "backup.token"
