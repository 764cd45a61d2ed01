/* What a test can choose about the make-believe simulation before its params are set. */
#pragma once

extern const char *mock_backend;
