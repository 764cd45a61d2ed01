/* An annotation is a type or a unit. A unit says only the dimension: numbers are always in the units of memory. */
#include "compiler/elaborate/group/annotation.h"

#include "compiler/elaborate/expression/expression.h"

bool read_annotation(const Context *context, SyntaxUnit syntax, Annotation *annotation) {
    static const char *const names[] = {"real", "int", "bool", "array", "1", NULL};
    static const Annotation types[] = {
        {.type = TYPE_DOUBLE, .dimension.is_free = true},
        {.type = TYPE_INT},
        {.type = TYPE_BOOL},
        {.type = TYPE_DOUBLE, .dimension.is_free = true, .is_array = true},
        {.type = TYPE_DOUBLE},
    };
    int choice = syntax.count == 0 ? 0 : -1;
    if (syntax.count == 1 && syntax.items[0].exponent == 1)
        choice = find_choice(syntax.items[0].name.text, names);
    *annotation = choice >= 0 ? types[choice] : (Annotation){.type = TYPE_DOUBLE};
    int power_of_ten = 0;
    return choice >= 0 || read_unit(context, syntax, &annotation->dimension, &power_of_ten);
}
