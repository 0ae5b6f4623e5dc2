/*
 * recreated_publication.h
 *	  A publication that is dropped and made again in one transaction.
 */
#ifndef DDL_SYNC_STATEMENTS_RECREATED_PUBLICATION_H
#define DDL_SYNC_STATEMENTS_RECREATED_PUBLICATION_H

extern void count_statement(void);
extern void note_dropped_publication(const char *name);
extern void send_recreated_publications(void);
extern void recreated_publications_init(void);

#endif /* DDL_SYNC_STATEMENTS_RECREATED_PUBLICATION_H */
