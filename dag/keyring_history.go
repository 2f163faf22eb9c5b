package dag

// History returns the statements so far, numbered from 0. Their nodes have no times.
func (k *Keyring) History() History { return k.history }
