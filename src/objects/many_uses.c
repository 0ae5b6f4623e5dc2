/*
 * many_uses.c
 *	  What a transaction on the publisher uses, past the number of objects that it locks.
 *
 * A lock for each of them could fill the server's lock table, and without preloading there is no
 * other shared memory.  So the tags of those locks go into a file that other processes can read.
 * See object_locks.c for when they do.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "pgstat.h"
#include "storage/fd.h"
#include "storage/proc.h"

#include "compat.h"
#include "objects/many_uses.h"
#include "util/transaction.h"

/* This transaction's file, or an empty string. */
static char own_path[MAXPGPATH];

static char *
path_of(VirtualTransactionId transaction)
{
	return psprintf(PG_STAT_TMP_DIR "/ddl_sync_%d_%u.uses", process_number_in(transaction),
					transaction.localTransactionId);
}

static void
after_end(bool committed)
{
	if (own_path[0] != '\0')
		(void) unlink(own_path);
	own_path[0] = '\0';
}

/* Record a lock in the place of taking it. */
void
many_uses_add(const LockRequest *use)
{
	int flags = O_WRONLY | O_APPEND | PG_BINARY;
	int file;

	/* A crash may have left a file of this name. */
	if (own_path[0] == '\0')
	{
		VirtualTransactionId transaction;

		GET_VXID_FROM_PGPROC(transaction, *MyProc);
		transaction_join(PART_MANY_USES, (TransactionHooks){.after_end = after_end});
		strlcpy(own_path, path_of(transaction), sizeof(own_path));
		flags |= O_CREAT | O_TRUNC;
	}
	errno = ENOSPC;
	file = OpenTransientFile(own_path, flags);
	if (file < 0 || write(file, &use->tag, sizeof(LOCKTAG)) != sizeof(LOCKTAG) ||
		CloseTransientFile(file) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write file \"%s\": %m", own_path));
}

/* Order LockRequests, which begin with their tags. */
static int
compare_tags(const ListCell *a, const ListCell *b)
{
	return memcmp(lfirst(a), lfirst(b), sizeof(LOCKTAG));
}

static int
compare_with_cell(const void *tag, const void *cell)
{
	return memcmp(tag, lfirst((const ListCell *) cell), sizeof(LOCKTAG));
}

/*
 * Return one of some LockRequests whose object a transaction has recorded, or NULL.  A prepared
 * transaction has no file any more, and counts as a user of them all.
 */
const LockRequest *
many_uses_find(VirtualTransactionId user, List *changes)
{
	FILE *file = AllocateFile(path_of(user), PG_BINARY_R);
	const ListCell *found = NULL;
	LOCKTAG tag;

	if (file == NULL)
		return linitial(changes);
	changes = list_copy(changes);
	list_sort(changes, compare_tags);
	while (found == NULL && fread(&tag, sizeof(tag), 1, file) == 1)
		found = bsearch(&tag, list_head(changes), list_length(changes), sizeof(ListCell),
						compare_with_cell);
	FreeFile(file);
	return found != NULL ? lfirst(found) : NULL;
}
